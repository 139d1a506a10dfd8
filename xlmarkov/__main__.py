from xlmarkov.hosts.cli import main

raise SystemExit(main())
