from fairrank.jobs.cli.app import main

main()
