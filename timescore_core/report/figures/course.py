"""The time course as a whole: figures 1, 4, 6 and 7 of the timing score."""

import numpy as np
import polars as pl

from timescore_core.report.figures import marks
from timescore_core.report.labels import label_points, name_ticks, time_names, title
from timescore_core.report.plate import Plate
from timescore_core.report.style import BLUE, GREY, INK, NARROW, canvas, house_style
from timescore_core.report.wording import OF_MEANS, scale_name
from timescore_core.timing.portrait import Plane, Portrait
from timescore_core.timing.reference.trajectory import principal_components


@house_style()
def overview(portrait: Portrait) -> Plate:
    """PCA of the most variable genes, and the correlation between timepoints."""
    reference, figure = portrait.reference, canvas(2.9)
    plane, correlations = portrait.variable_plane(), portrait.timepoint_correlations()
    left, right = figure.subplots(1, 2)
    points = marks.by_time(left, plane.samples, portrait.times, plane.explained)
    marks.time_key(figure, points, left, reference.time_unit)
    title(left, "a", "Samples")

    names, label = time_names(reference.times), f"Time ({reference.time_unit})"
    image = right.imshow(correlations, cmap="magma", vmax=1, aspect="auto", interpolation="none")
    name_ticks(right.xaxis, names, 32 // (max(map(len, names)) + 1))
    name_ticks(right.yaxis, names, 16)
    right.set(xlabel=label, ylabel=label)
    figure.colorbar(image, ax=right, label="Pearson r", shrink=0.7, pad=0.02)
    title(right, "b", "Timepoint means")

    first, second = np.meshgrid(reference.times, reference.times, indexing="ij")
    pairs = pl.DataFrame({"time": first.ravel(), "other_time": second.ravel(), "r": correlations.ravel()})
    panels = [_coordinates(portrait, plane), pairs]
    table = pl.concat(
        [t.select(pl.lit(p).alias("panel"), pl.all()) for p, t in zip("ab", panels, strict=True)],
        how="diagonal",
    )
    caption = (
        f"(a) PCA of {len(portrait.times):,} samples, over the 10% most variable genes ({plane.genes:,} "
        f"genes, {scale_name(reference)}). (b) Pearson correlation between timepoint means, over the same "
        "genes."
    )
    return Plate(figure, table, caption)


@house_style()
def gene_subsets(portrait: Portrait) -> Plate:
    """PCA on all temporal genes, on the early clusters and on the late ones."""
    clusters, figure = portrait.clusters, canvas(2.5)
    early = clusters.numbers <= clusters.count // 2
    subsets = {
        "Temporal": portrait.reference.temporal,
        "Early": clusters.genes[early],
        "Late": clusters.genes[~early],
    }
    planes = {name: portrait.plane(genes) for name, genes in subsets.items()}
    panels = figure.subplots(1, 3)
    for axes, letter, (name, plane) in zip(panels, "abc", planes.items(), strict=True):
        points = marks.by_time(axes, plane.samples, portrait.times, plane.explained)
        title(axes, letter, f"{name} genes ({plane.genes:,})")
    marks.time_key(figure, points, list(panels), portrait.reference.time_unit)
    table = pl.concat(_coordinates(portrait, p).with_columns(genes=pl.lit(n)) for n, p in planes.items())
    caption = (
        "Samples projected onto a centred, unscaled PCA of the timepoint means, over (a) all temporal genes, "
        f"which scoring uses, (b) the clusters up to C{clusters.count // 2} and (c) the later ones. "
        f"{OF_MEANS}"
    )
    return Plate(figure, table, caption)


@house_style()
def trajectory(portrait: Portrait) -> Plate:
    """The timepoint means in order, among the samples."""
    reference, figure = portrait.reference, canvas(3.5, NARROW)
    plane, axes = portrait.plane(reference.temporal), figure.subplots()
    centroids = principal_components(reference.trajectory.means)(reference.trajectory.means)[:, :2]
    points = marks.by_time(axes, plane.samples, portrait.times, plane.explained)
    marks.time_key(figure, points, axes, reference.time_unit)
    marks.path(axes, centroids)
    axes.margins(0.08)
    label_points(axes, centroids, time_names(reference.times))
    means = pl.DataFrame({"time": reference.times, "pc1": centroids[:, 0], "pc2": centroids[:, 1]})
    caption = (
        f"Black points are the timepoint means, labelled in {reference.time_unit} and joined in order. PC1 "
        f"points along time. {OF_MEANS} The first timepoint scores 0 and the last 1. Two components are "
        f"shown; the polyline method keeps {reference.components}, and the whitened method keeps all, "
        "weighted by their noise."
    )
    return Plate(figure, pl.concat([_coordinates(portrait, plane), means], how="diagonal"), caption)


@house_style()
def score_by_time(portrait: Portrait) -> Plate:
    """The reference's own samples, scored."""
    reference, figure = portrait.reference, canvas(3.0, NARROW)
    table = portrait.scores().select("sample_id", "observed_time", "differentiation_score", "status")
    dated, axes = table.drop_nulls(), figure.subplots()
    spread = np.random.default_rng(0).uniform(-0.15, 0.15, dated.height) * np.diff(reference.times).min()
    for end in (0, 1):
        axes.axhline(end, color=GREY, linestyle="--", linewidth=0.7, zorder=0)
    x, y = dated["observed_time"].to_numpy() + spread, dated["differentiation_score"].to_numpy()
    axes.scatter(x, y, color=BLUE, **marks.dots(dated.height))
    medians = dated.group_by("observed_time", maintain_order=True).agg(pl.median("differentiation_score"))
    axes.plot(*medians.to_numpy().T, color=INK, linewidth=0.8)
    axes.set(xlabel=f"Recorded time ({reference.time_unit})", ylabel="Differentiation score (0 to 1)")
    marks.time_axis(axes)
    caption = (
        f"{dated.height:,} of the reference's {len(reference.samples):,} samples, scored by the polyline "
        "method on the trajectory that they made, and spread sideways to be seen. The line joins the "
        "medians. This describes the fit: only held-out samples show the accuracy."
    )
    return Plate(figure, table, caption)


def _coordinates(portrait: Portrait, plane: Plane) -> pl.DataFrame:
    return portrait.samples.with_columns(pc1=plane.samples[:, 0], pc2=plane.samples[:, 1])
