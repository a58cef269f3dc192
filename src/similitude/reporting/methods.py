"""The paragraph of methods, and the references for the models that were fitted."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import similitude
from similitude.core.fit import Fit
from similitude.core.model import Model
from similitude.data.confusions import Confusions
from similitude.data.labels import listed
from similitude.data.proximities import Proximities
from similitude.reporting.overview import extent

_FRANK = (
    "Frank, L. E. (2006). Feature network models for proximity data: Statistical inference, model selection, network "
    "representations and links with related models. Doctoral thesis, Leiden University. "
    "https://hdl.handle.net/1887/4560"
)
_TAKANE = (
    "Takane, Y., & Shibayama, T. (1986). Comparison of models for stimulus recognition data. In J. de Leeuw, "
    "W. Heiser, J. Meulman & F. Critchley (Eds.), Multidimensional data analysis. DSWO Press."
)
# A model's docstring says which of these it rests on.
REFERENCES = (
    "Carroll, J. D., & Corter, J. E. (1995). A graph-theoretic method for organizing overlapping clusters into trees, "
    "multiple trees, or extended trees. Journal of Classification.",
    "Corter, J. E., & Tversky, A. (1986). Extended similarity trees. Psychometrika, 51, 429–451.",
    _FRANK,
    "Hartigan, J. A. (1967). Representation of similarity matrices by trees. Journal of the American Statistical "
    "Association, 62, 1140–1158.",
    "Johnson, S. C. (1967). Hierarchical clustering schemes. Psychometrika, 32, 241–254.",
    "Keren, G., & Baggen, S. (1981). Recognition models of alphanumeric characters. Perception & Psychophysics, 29, "
    "234–246.",
    "Krumhansl, C. L. (1978). Concerning the applicability of geometric models to similarity data: The "
    "interrelationship between similarity and spatial density. Psychological Review, 85, 445–463.",
    "Kruskal, J. B. (1964). Multidimensional scaling by optimizing goodness of fit to a nonmetric hypothesis. "
    "Psychometrika, 29, 1–27.",
    "Luce, R. D. (1963). Detection and recognition. In R. D. Luce, R. R. Bush & E. Galanter (Eds.), Handbook of "
    "mathematical psychology (Vol. 1). Wiley.",
    "Medin, D. L., & Schaffer, M. M. (1978). Context theory of classification learning. Psychological Review, 85, "
    "207–238.",
    "Nakatani, L. H. (1972). Confusion-choice model for multidimensional psychophysics. Journal of Mathematical "
    "Psychology, 9.",
    "Navarro, D. J., & Lee, M. D. (2004). Common and distinctive features in stimulus similarity: A modified version "
    "of the contrast model. Psychonomic Bulletin & Review, 11, 961–974.",
    "Pachella, R. G., Smith, J. E. K., & Stanovich, K. E. (1978). Qualitative error analysis and speeded "
    "classification. In N. J. Castellan & F. Restle (Eds.), Cognitive theory (Vol. 3). Erlbaum.",
    "Sattath, S., & Tversky, A. (1977). Additive similarity trees. Psychometrika, 42, 319–345.",
    "Shepard, R. N. (1957). Stimulus and response generalization: A stochastic model relating generalization to "
    "distance in psychological space. Psychometrika, 22, 325–345.",
    "Shepard, R. N., & Arabie, P. (1979). Additive clustering: Representation of similarities as combinations of "
    "discrete overlapping properties. Psychological Review.",
    "Smith, J. E. K. (1980). Models of identification. In R. S. Nickerson (Ed.), Attention and performance VIII. "
    "Erlbaum.",
    "Smith, J. E. K. (1982). Recognition models evaluated: A commentary on Keren and Baggen. Perception & "
    "Psychophysics, 31, 183–189.",
    _TAKANE,
    "Townsend, J. T. (1971). Theoretical analysis of an alphabetic confusion matrix. Perception & Psychophysics, 9, "
    "40–50.",
    "Tversky, A. (1977). Features of similarity. Psychological Review, 84, 327–352.",
)


def citation(reference: str) -> str:
    """A reference as the text cites it, such as "Corter & Tversky, 1986"."""
    authors, year = reference.split(" (", 1)
    *others, last = re.findall(r"(\w{2,}), [A-Z]\.", authors)
    return f"{', '.join(others)}{' & ' * bool(others)}{last}, {year[:4]}"


def sources(model: Model[Any, Any]) -> list[str]:
    """The references that the docstrings of a model, and of its way of finding features, cite."""
    documented = [model, getattr(model, "features", None)]
    text = " ".join(" ".join(inspect.getdoc(type(thing)) or "" for thing in documented).split())
    patterns = (r"(?<!& )" + citation(entry)[:-6] + r"(?:'s)?,? \(?" + citation(entry)[-4:] for entry in REFERENCES)
    return [entry for entry, pattern in zip(REFERENCES, patterns, strict=True) if re.search(pattern, text)]


def methods(
    data: Confusions | Proximities, fits: Mapping[str, Fit[Any]], ranking: str, seed: int
) -> tuple[str, list[str]]:
    """A paragraph to adapt for a paper, and its references."""
    counts = isinstance(data, Confusions)
    sentences = [
        f"The data were {data.kind}: {extent(data)}. They were analysed with Similitude {similitude.__version__}"
        + (f" (seed {seed})." if fits else "."),
        *_preparation(data),
    ]
    if not fits:
        return " ".join([*sentences, "No model was fitted."]), []
    cited: dict[type, list[str]] = {}
    for fit in fits.values():
        cited[type(fit.model)] = sorted({*cited.get(type(fit.model), ()), *sources(fit.model)})
    basis = _TAKANE if counts else _FRANK
    families = [_credit(family, [entry for entry in entries if entry != basis]) for family, entries in cited.items()]
    loss = "maximum likelihood, with a multinomial distribution for each stimulus" if counts else "least squares"
    sentences.append(f"Fitting was by {loss}{_cite([basis])}, for {', '.join(families)}.")
    if any(getattr(fit, "path", None) is not None for fit in fits.values()):
        sentences.append("Lasso fits maximise the penalised likelihood." if counts else "Lasso fits are penalised.")
    failed = [name for name, fit in fits.items() if not fit.convergence.converged]
    sentences.append(
        f"These did not converge: {', '.join(failed)}." if failed else "Every fit passed its check of convergence."
    )
    references = sorted({basis, *(entry for entries in cited.values() for entry in entries)})
    return " ".join([*sentences, ranking]).strip(), references


def _preparation(data: Confusions | Proximities) -> Iterator[str]:
    """What was pooled, and what was left out."""
    if len(data.conditions) > 1:
        yield f"The conditions {listed(data.conditions, 12)} were pooled."
    elif data.conditions:
        yield f"The condition was {listed(data.conditions)}."
    if isinstance(data, Confusions) and len(aside := data.set_aside):
        yield (
            f"Trials whose response was not one of the stimuli ({listed(aside['response'].unique())}) count as errors "
            f"in the accuracy; the other {int(data.totals.sum()):,} are the table that is modelled."
        )


def _credit(family: type, references: list[str]) -> str:
    """A model's name and sources. What a docstring calls this project's own is not put down to those whom it cites."""
    name, text = family.__name__, " ".join((inspect.getdoc(family) or "").split())
    cited = "; ".join(map(citation, references))
    if "project's extension" in text:
        return f"{name} (Similitude's own extension{f', building on {cited}' * bool(cited)})"
    if re.search("definition is (this|the) project's reading", text):
        return f"{name} ({f'after {cited}; ' * bool(cited)}as Similitude defines it)"
    return name + _cite(references)


def _cite(references: Iterable[str]) -> str:
    return f" ({text})" if (text := "; ".join(map(citation, references))) else ""
