"""When a tube is no longer followed, and the tally of the power that this leaves out.

A fixed number of bounces is wrong on ships: slots between parallel walls send a coherent wave back after 20 or 30. No
limit at all never ends, since tubes break into ever more fragments. So a tube goes on until it is too small to matter.
"""

from .compiling import inlined
from .jones import leaving, power
from .lanes import accumulate, load, where
from .layout import UNFINISHED, Batch, Mesh, Record, Rule

_FREE_BOUNCES = 2
"""No tube is stopped before it could have left a corner reflector."""
_RAY_SHARE = 150.0
"""With the default tolerance, a ray that loses nothing is followed for about 220 bounces."""


@inlined
def is_over_the_cap(rule: Rule, tube: Record) -> bool:
    """Such a tube does not radiate. It only shows that power would have bounced again."""
    return bool(tube.bounce > rule.bounces)


@inlined
def is_tube_spent(rule: Rule, tube: Record, cross_section: float) -> bool:
    """The bar rises with each bounce, so tracing ends. It is low after small facets, which cut every tube small."""
    bar = rule.tolerance * min(rule.coarsest, tube.finest) * (tube.bounce - _FREE_BOUNCES)
    return bool(tube.bounce > _FREE_BOUNCES and cross_section * tube.amplitude < bar)


@inlined
def is_ray_spent(rule: Rule, strength: float, bounce: int) -> bool:
    """Rays do not break up, and all are small, so only their strength counts."""
    return bool(strength < rule.tolerance * _RAY_SHARE * (bounce - _FREE_BOUNCES))


@inlined
def tally(batch: Batch, aspect: int, entry: int, amount: float) -> None:
    accumulate(batch.tallies, aspect, where(1 << entry, amount, 0.0))


@inlined
def tally_stopped(mesh: Mesh, batch: Batch, aspect: int, tube: Record, cross_section: float) -> None:
    wave = load(tube.arriving, 0) if is_over_the_cap(batch.rule, tube) else leaving(mesh, tube)
    tally(batch, aspect, UNFINISHED, cross_section * power(wave))
