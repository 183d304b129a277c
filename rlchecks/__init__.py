"""The checks of the course's exercises, a file for each notebook. They are content, as it is.

Every function named `check_<exercise>`, in any file here, is what `rlkit.check("<exercise>", ...)`
calls. The mechanism is in `rlkit.exercises`. A mistake that several checks can find is worded once,
in `diagnoses`.
"""
