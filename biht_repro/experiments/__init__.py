"""Many trials: running them on all cores, sweeping over a grid, and storing the results."""
