"""What a command says when it runs as a Galaxy tool."""
