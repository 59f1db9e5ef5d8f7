test('python-recipe', script_python,
     args: [files('recipe.py'), launch.full_path(), libredop, mpi_family],
     env: script_env, suite: ['python', 'unsanitized'], timeout: 120)
