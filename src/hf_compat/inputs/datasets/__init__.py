"""The rows of a training set, from the kinds of file that datasets reads."""
