Aall:
  children:
    gpu:
      hosts:
        g[1:2]: {ansible_port: 22}
