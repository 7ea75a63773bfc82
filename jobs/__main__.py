from fairrank.jobs.cli import main

main()
