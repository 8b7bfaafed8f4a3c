"""What Seaway is compared with, each tuned as its own users would."""
