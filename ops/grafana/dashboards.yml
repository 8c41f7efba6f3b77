apiVersion: 1
providers:
  - name: copyhound
    type: file
    options:
      path: /etc/copyhound
