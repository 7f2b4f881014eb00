"""One short story for each command, told with the folders below this one."""
