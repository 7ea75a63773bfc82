"""One thin module a job, over `fairrank.pipeline`. `cli/` joins them into the `fairrank` command."""
