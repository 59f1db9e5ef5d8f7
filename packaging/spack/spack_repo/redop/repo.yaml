repo:
  namespace: redop
  api: v2.0
