"""The usual names of columns and captions."""

import re
import unicodedata

# For each role, names in order of preference: a name in an earlier group wins, and two in one group are a doubt.
ROLES = {
    "stimulus": (
        "stimulus stimuli stim ytrue true truth groundtruth actual target reference presented intended gold shown "
        "spoken correctresponse correctanswer",
        "expected label class category y",
    ),
    "response": (
        "response resp ypred ypredicted yhat pred predicted prediction perceived answer heard choice chosen reported "
        "objectresponse",
        "output guess",
    ),
    "count": ("count counts ntrials", "n freq frequency trials"),
    "subject": ("subject subj participant listener observer rater judge assessor panelist respondent", "sub pid"),
    "condition": ("condition cond",),
    "item": ("item", "token image imagename recording"),
    "file": ("file path filepath img imgpath imgfile imagepath imagefile imagefilename",),
    "weight": ("weight",),
    "similarities": ("similarity sim", "value rating score judgement judgment response resp proximity"),
    "dissimilarities": (
        "dissimilarity dissim diss distance dist",
        "value rating score judgement judgment response resp proximity",
    ),
    "object": ("object label name stimulus stim item class phoneme segment symbol id",),
}

PAIRS = (
    ("first", "second"),
    ("from", "to"),
    ("source", "target"),
    ("left", "right"),
    ("row", "column"),
    ("row", "col"),
)

_QUALIFIER = re.compile(r"(?<=.)(id|label|class|category|name|number|no|nr|code|rating|score|value)?s?")
_TOTAL = re.compile(r"(grand|row|col|column)?(totals?|sums?|all|σ|∑|summe|gesamt|totale?|totaal)")
_SUMMARY = re.compile(
    r"(overall|mean|class|percent|pct|users?|producers?)?(accuracy|precision|recall|sensitivity|specificity|f1|f1score"
    r"|support|kappa|mean|average|correct|errors?|errorrate|percent|overall|source|hits|misses|falsealarms)(in|percent)?"
)


def key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[^\w∑]|_", "", unicodedata.normalize("NFKC", name).casefold())


def rank(name: str, role: str) -> int | None:
    """Which group of the role's names this is in, perhaps with a qualifier as in `SubjectID` or `true_label`."""
    plain = key(name)
    for index, group in enumerate(ROLES[role]):
        if any(plain.startswith(word) and _QUALIFIER.fullmatch(plain, len(word)) for word in group.split()):
            return index
    return None


def side(caption: str) -> str | None:
    """Whether a caption stands for "stimulus" or "response"."""
    return next((role for role in ("stimulus", "response") if rank(caption, role) == 0), None)


def is_total(label: str) -> bool:
    """Whether a label announces sums."""
    return bool(_TOTAL.fullmatch(key(label)))


def is_remark(label: str) -> bool:
    """Whether a label announces free text."""
    return key(label).removesuffix("s") in ("note", "comment", "remark", "description")


def is_summary(label: str) -> bool:
    """Whether a label announces sums, statistics or remarks."""
    return (
        is_total(label) or is_remark(label) or bool(_SUMMARY.fullmatch(key(label))) or (len(label) > 1 and "%" in label)
    )
