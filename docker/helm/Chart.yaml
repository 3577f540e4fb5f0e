apiVersion: v2
name: sandterm
description: Any CLI in a browser tab, in one Pod per user
type: application
version: 0.1.0
appVersion: 0.1.0
# The first version whose exec can end a process's input.
kubeVersion: ">=1.30.0-0"
