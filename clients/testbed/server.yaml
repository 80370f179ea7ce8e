policies:
  api: [{name: api, limit: 2, window: 1h}]
  login:
    - {name: per-user, limit: 5, window: 1h}
    - {name: per-address, limit: 1, window: 1h}
scripts: ./lua
