"""The families that `fit` knows by name."""

from coursekit.errors import InputError, listing, unknown
from coursekit.families.betabinomial import BetaBinomial
from coursekit.families.binomial import BINOMIAL
from coursekit.families.family import Family, Quasi
from coursekit.families.genpoisson import GeneralisedPoisson
from coursekit.families.kernel import Kernel
from coursekit.families.negbin import NB1, NB2
from coursekit.families.poisson import POISSON
from coursekit.families.zeros import Hurdle, Inflated, Truncated

FAMILIES = {
    family.name: family
    for family in (
        Family(POISSON),
        Quasi(POISSON),
        Family(NB2),
        Family(NB1),
        Inflated(POISSON),
        Inflated(NB2),
        Hurdle(POISSON),
        Hurdle(NB2),
        Truncated(POISSON),
        Truncated(NB2),
        Family(BINOMIAL),
        Family(BetaBinomial()),
        Family(GeneralisedPoisson()),
    )
}
# What other programs and books call them. The nearest spelling is often a different model.
_OTHER_NAMES = {
    "negbin": "nb nb2 nbinom nbinom2 nbreg negbin2 negbinom negbinomial negativebinomial",
    "negbin1": "nb1 nbinom1",
    "quasipoisson": "quasi qp quasipoisson",
    "zip": "zipoisson zeroinflatedpoisson zeroinflated",
    "zinb": "zinegbin zinb2 zeroinflatednegbin zeroinflatednegativebinomial",
    "hurdle_poisson": "hurdle hp zap hurdlepoisson",
    "hurdle_negbin": "hnb zanb hurdlenb hurdlenegbin hurdlenegbinomial hurdlenegativebinomial",
    "truncated_poisson": "ztp tpoisson ztpoisson pospoisson truncatedpoisson zerotruncatedpoisson",
    "truncated_negbin": "ztnb tnb tnbreg ztnegbin posnegbinomial truncatednb truncatednbinom2 "
    "truncatednegbin zerotruncatednegbin zerotruncatednegativebinomial",
    "binomial": "bernoulli binary binom logistic logit",
    "betabinomial": "bb betabin betabinom betabinomial quasibinomial",
    "genpoisson": "gp genpois generalisedpoisson generalizedpoisson",
}


def find_family(name: str) -> Family:
    if isinstance(name, str) and name.lower() in FAMILIES:
        return FAMILIES[name.lower()]
    letters = "".join(filter(str.isalnum, str(name).lower()))
    for meant, others in _OTHER_NAMES.items():
        if letters in others.split():
            raise InputError(f"There is no family {name!r}. Did you mean {meant!r}?")
    if letters in ("gaussian", "normal", "gamma"):
        choices = listing(map(repr, FAMILIES), most=len(FAMILIES))
        raise InputError(f"There is no family {name!r}. Choose from {choices}.")
    raise unknown("family", name, FAMILIES)


def overdispersed_kernel(base: Kernel) -> Kernel:
    """The usual choice for counts that vary more than `base` allows."""
    kernels = (family.kernel for family in FAMILIES.values())
    return next(k for k in kernels if k.simpler == base and k.simpler_is_boundary)


def names_with(part: str) -> str:
    """The families that have this part, for a message."""
    return listing((name for name, f in FAMILIES.items() if part in f.parameters), last="or")
