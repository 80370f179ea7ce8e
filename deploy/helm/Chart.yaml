apiVersion: v2
name: stockade
description: The Stockade server, for sales, locks and rate limits on your own Redis and database
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
