from deglare.cli.app import main

main()
