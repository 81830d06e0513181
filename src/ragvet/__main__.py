from ragvet.cli import main

main()
