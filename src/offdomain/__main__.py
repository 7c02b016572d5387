from offdomain.cli import main

main()
