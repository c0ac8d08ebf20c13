"""The graph's second half: a detector of any family, from `ImageToCanvas`'s outputs to boxes in original pixels."""

from torch import Tensor, nn

from mmda.exporting.onnx import one_stage
from mmda.exporting.onnx.faster_rcnn import roi_align_op
from mmda.models import BatchedFasterRCNN, Detector, OneStageDetector
from mmda.structures import ImageBatch


class CanvasToBoxes(nn.Module):
    """Takes `detector` over. `min_score` is an input, so that the graph can be tried on boxes of any score."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector
        if isinstance(detector, BatchedFasterRCNN):
            detector.roi_head.pool = roi_align_op
        if isinstance(detector, OneStageDetector):
            one_stage.check_head(detector)

    def forward(self, canvas: Tensor, size: Tensor, original: Tensor, min_score: Tensor) -> tuple[Tensor, ...]:
        batch = ImageBatch(canvas.flatten(2, 3).flatten(0, 1)[None], size[None])
        if isinstance(self.detector, OneStageDetector):
            found = one_stage.detect(self.detector, self.detector.extract([batch])[0])
        else:
            found = self.detector.predict(batch)
        boxes, scores, labels = (part[0] for part in found)
        boxes = boxes / size.flip(0).repeat(2) * original.flip(0).repeat(2)
        # No box suppresses a better one, so dropping the worst last leaves the boxes that dropping them first would.
        (kept,) = ((scores >= min_score) & (boxes[:, 2:] > boxes[:, :2]).all(1)).nonzero(as_tuple=True)
        return boxes[kept], scores[kept], labels[kept]
