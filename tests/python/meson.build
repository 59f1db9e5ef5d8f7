test('python-recipe', script_python,
     args: [files('recipe.py'), launch.full_path(), libredop, mpi_family],
     suite: ['python', 'unsanitized'], timeout: 120)
