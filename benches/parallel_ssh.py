"""parallel_ssh.py HOSTS KEY FANOUT [COMMAND]: PyPI's parallel-ssh, on one command or on each line of standard input."""

import sys

from pssh.clients import ParallelSSHClient

with open(sys.argv[1]) as hosts:
    client = ParallelSSHClient(hosts.read().split(), user="root", pkey=sys.argv[2], pool_size=int(sys.argv[3]), allow_agent=False)
for command in sys.argv[4:] or sys.stdin:
    outputs = client.run_command(command.strip())
    client.join(outputs)
    print("\n".join(line for output in outputs for line in output.stdout), flush=True)
