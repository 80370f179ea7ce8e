# The server's file that the manual's examples use: stockade serve --config examples/server/server.yaml
policies:
  api: [{name: api, limit: 100, window: 1m}]
  login:
    - {name: per-user, limit: 5, window: 15m, algorithm: sliding-log}
    - {name: per-address, limit: 50, window: 15m}
scripts: ./lua
