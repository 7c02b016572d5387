"""Tables and figures to the terminal, HTML, CSV and LaTeX."""
