"""One thin module a job, over `fairrank.pipeline`. `cli/` joins them into the `fairrank` command.

A job's docstring and arguments are its `--help`. It imports the pipeline only when it is called, so that other commands
start fast. The heaviest imports wait until the lake is open: under `fairrank submit`, opening it hands the whole
command over to spark-submit, and this process would have paid for them in vain.
"""
