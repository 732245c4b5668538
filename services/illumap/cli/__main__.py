from illumap.cli.main import main

main()
