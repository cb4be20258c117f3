from mfda.cli import main

raise SystemExit(main())
