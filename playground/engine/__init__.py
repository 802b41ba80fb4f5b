"""The Python half of the playground. It runs in Pyodide, and answers the requests of the page by calling mplogic."""
