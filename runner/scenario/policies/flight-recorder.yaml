# Only the flight recorder, which puts each CPU's last scheduling events in the post-mortem.
options:
  - {name: flight-recorder, value: true}
