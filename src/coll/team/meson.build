library_sources += files(
  'agree.c', 'cards.c', 'channel.c', 'introduction.c', 'machine.c', 'private_comm.c',
  'settings.c', 'setup.c', 'team.c', 'workspace.c',
)
