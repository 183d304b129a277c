"""Working a widget's controls, in the kernel."""


def pictures_by_control(panel):
    """Move each control through all of its stops, and count its different pictures."""
    size = panel.picture.png[16:24]
    counts = []
    for control in panel.controls.values():
        start, pictures = control.index, set()
        for index in range(len(control.options)):
            control.index = index
            assert not panel.error, panel.error
            assert panel.picture.png[16:24] == size, "the picture has changed its size"
            pictures.add(panel.picture.png)
        counts.append(len(pictures))
        control.index = start
    return counts
