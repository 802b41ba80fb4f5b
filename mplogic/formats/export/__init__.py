"""Write-only formats for solvers, graph tools and machine learning runtimes."""
