"""What all charts share."""

from textwrap import shorten

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from microbench.output.text import printable
from microbench.result.units import quantity

BLUE, GREY = "#2563a8", "#8a8f98"


def dress(axes: Axes, side: str, unit: str | None, wide: float = 8) -> None:
    """Label the axis that holds the figures, on a log scale where they span a wide range."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    if 0 < wide * low < high:
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
        axis.set_minor_formatter(NullFormatter())
    if unit is not None:
        digits = 3 if high > 1.05 * low else 5
        axis.set_major_formatter(FuncFormatter(lambda v, _: plain(quantity(v, unit, digits))))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def plain(text: str) -> str:
    """A name that matplotlib won't read as mathematics."""
    return shorten(printable(text), 70, placeholder=" …").replace("$", r"\$")
