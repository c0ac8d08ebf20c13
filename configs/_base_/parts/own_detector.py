# For a user's own detector, whose architecture, image size and weights come from the file that `init` names.
init = True
scale_from_data = True

_own = dict(freeze_norms=True)
_own_threshold = dict(threshold=None)  # the detector's: sigmoid scores run lower than a softmax's
_hard_labels = dict(type="TeacherBoxes", threshold=None)
# The labeller keeps the small preset's image size, whatever the detector's.
_phases = dict(
    labeller=dict(
        changes={"model.data_preprocessor.resize": dict(_delete_=True, long_side=864, short_side=448, enlarge=False)}
    )
)
