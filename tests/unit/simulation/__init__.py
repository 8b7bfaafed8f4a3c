"""The real coordinator, scheduler and checkpoint machines, among modelled members on an unruly network."""
