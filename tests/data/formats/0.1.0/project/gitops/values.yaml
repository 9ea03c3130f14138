# Written by hand.
cluster:
  name: "prod-é" # patched
  keep: yes
  zones:
    - a
    - b
