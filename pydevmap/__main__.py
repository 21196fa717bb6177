from pydevmap.cli.main import main

raise SystemExit(main())
