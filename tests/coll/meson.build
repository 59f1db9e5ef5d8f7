trial_dep = declare_dependency(
  link_with: static_library('trial', 'trial.c', dependencies: harness_dep),
  dependencies: harness_dep,
)

coll_properties = executable('properties', 'properties.c', dependencies: trial_dep)
foreach ranks : ['2', '9']
  test('coll-properties-' + ranks, launch, args: [ranks, coll_properties], suite: 'coll',
       timeout: 240)
endforeach
test('coll-properties-tcp', launch, args: ['3', coll_properties], suite: 'coll', timeout: 240,
     env: {'TEST_TRANSPORT': 'tcp', 'TEST_SEED': '2'})
