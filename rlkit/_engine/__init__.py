"""From a function to runs. `job.plan` checks the arguments, and `execution.execute` runs them."""
