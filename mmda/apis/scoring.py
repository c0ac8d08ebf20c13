"""`score`: the AP of a predictions file, and its best thresholds."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmda.formats import check_aliases, count_boxes, match_classes, read_labels
from mmda.formats.files import StrPath, absolute
from mmda.formats.prediction_reader import Predictions
from mmda.formats.problems import FileError, listed
from mmda.formats.source import Fog, Where
from mmda.scoring import score_in_detail


def score(
    labels: StrPath,
    predictions: StrPath,
    *,
    images: StrPath | None = None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    where: Where | None = None,
    format: str | None = None,
    split: str | None = None,
    fog: Fog = None,
    out: StrPath | None = None,
) -> dict[str, Any]:
    """Score `mmda predict`'s file, or a plain COCO results list, against labels in any format.

    Returns what `score_in_detail` does, with the number of images, the split, the changes made to the
    labels, and what was left out. `aliases` renames classes on both sides; `classes` picks those to score.
    `out` is a folder or an .html file, for a page with the curves, the confusions and the worst cases.
    """
    truth = read_labels(
        labels,
        images,
        aliases=aliases,
        where=where,
        format=format,
        split=split,
        default_split="val",
        fog=fog,
        need_images=False,
    )
    found = Predictions.read(absolute(predictions), truth, aliases or {})
    check_aliases(aliases, [*truth.original_classes, *found.original_classes])
    known = list(dict.fromkeys(found.classes.values())) if found.key else truth.classes
    if unknown := [name for name in classes or () if name not in known]:
        raise FileError(predictions, f"has no class {listed(unknown)}; its classes are: {listed(known)}")
    scored = match_classes(truth, list(dict.fromkeys(classes or known)), drop_others=bool(classes))
    scores = score_in_detail(scored, found.detections(scored))
    if scores["AP"] is None:
        raise FileError(truth.path, f"has no boxes to score against, in the classes {listed(scored.classes)}")
    result = {
        **scores,
        "images": len(scored.images),
        "split": scored.split,
        "changes": scored.changes,
        "classes_left_out": [name for name, n in count_boxes(truth).items() if n and name not in scored.classes],
        "images_left_out": found.unlabelled_images,
        "left_out": truth.left_out,
    }
    if out is not None:
        from mmda.report.score_page import write_score_page  # Jinja would add to every call's start

        result["page"] = str(write_score_page(out, result, scored, predictions))
    return result
