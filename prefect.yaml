# For teams with work pools: see docs/team.md. Replace the settings with your own.
deployments:
  - name: nightly
    entrypoint: fitgraph.flows.select_model:select_model
    work_pool: {name: fitgraph}
    schedules: [{cron: "0 2 * * *", timezone: UTC}]
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    pull: []
    parameters:
      settings:
        name: nightly
        data: example:diabetes
        target: progression
        families:
          ridge: {lambda: {low: 1e-4, high: 100}}
          tree: {}
