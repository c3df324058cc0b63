"""What `main` asks of a node's work."""


class Task:
    """A node's module makes one in its `start(node, parameters)`."""

    def running(self) -> bool:
        """False ends the node."""
        return True

    def finish(self) -> None:
        """Keep what would otherwise be lost as the node ends."""
