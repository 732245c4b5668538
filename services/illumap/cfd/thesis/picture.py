"""The picture of a simulation: the flow at its last step, above the series that were averaged."""

from matplotlib import colormaps
from matplotlib.figure import Figure

from illumap.cfd.averaging import settled
from illumap.cfd.thesis.recording import Recording
from illumap.pictures import png


def picture(recording: Recording) -> bytes:
    def draw(figure: Figure) -> None:
        axes = figure.subplot_mosaic([["flow", "flow"], ["u_max", "enstrophy"]], height_ratios=[3, 1])
        colours = colormaps["viridis"].with_extremes(bad="white")
        image = axes["flow"].imshow(recording.speed.T, origin="lower", cmap=colours, vmin=0)
        axes["flow"].set(
            title=f"Wind speed at step {recording.step[-1]:,}, with the wind from the left",
            xlabel="Along the wind (cells)",
            ylabel="Across the wind (cells)",
        )
        figure.colorbar(image, label="Speed over the inflow's", shrink=0.9)
        for name, series in (("u_max", recording.u_max), ("enstrophy", recording.enstrophy)):
            mean = settled(series).mean()
            axes[name].plot(recording.step / 1000, series, linewidth=0.6)
            axes[name].hlines(mean, recording.step[-1] / 2000, recording.step[-1] / 1000, color="black")
            axes[name].set(xlabel="Thousand steps", ylabel=f"{name} (lattice units)", title=f"Mean {mean:.4g}")

    return png(draw, inches=(9, 7.8))
