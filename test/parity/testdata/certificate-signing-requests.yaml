# Only Coracle's client has a certificate, whose hash the server notes.
# ignoring: spec.extra
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: full, labels: {a: b}}
spec:
  signerName: example.com/signer
  usages: [client auth]
  expirationSeconds: 600
  username: someone
  uid: u
  groups: [g]
  extra: {a: [b]}
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
status:
  certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJPakNCNGFBREFnRUNBZ0VCTUFvR0NDcUdTTTQ5QkFNQ01Bd3hDakFJQmdOVkJBTU1BV0V3SUJjTk1qWXgKTWpJMU1UWTFNVE0zV2hnUE1qRXlOakV5TURFeE5qVXhNemRhTUF3eENqQUlCZ05WQkFNTUFXRXdXVEFUQmdjcQpoa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVI2TGxHY1NidlprUkN3bDBaV1hZR0h3em9UMkdrV1l6R2tSMTgwCk4wemd2Qnk1dmFmV3BFeU9Fd01CTFJOZzM0K1BFdC9GcE5NTEFZbU1idEZxbDI5VW96SXdNREFQQmdOVkhSTUIKQWY4RUJUQURBUUgvTUIwR0ExVWREZ1FXQkJSejZoTjUwNWhoTU5SbWsxdG43eWxwd3dUWVZ6QUtCZ2dxaGtqTwpQUVFEQWdOSUFEQkZBaUVBbGd0TUkrYjhYM05MM3B0WE90TDlETUFWeW0yZ0FPQ3liZG5CSWREUVBqb0NJRXZFCkNXUFQ0VktGY2xWYVMyVXdDY2xQbERxSk1oY1NQUXhmcEh1TlJ5VGwKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
  conditions: [{type: Failed, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: Seen, status: Unknown}]
---
# setup
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided, labels: {a: b}}
spec: {signerName: example.com/signer, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: Denied, status: "True"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Denied, status: "False"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}
---
# setup
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}
---
# only: status
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}
---
# only: status
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/approval
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Denied, status: "True"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}, {type: Denied, status: "True"}]}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}], certificate: dGV4dAotLS0tLUJFR0lOIENFUlRJRklDQVRFLS0tLS0KTUlJQk9qQ0I0YUFEQWdFQ0FnRUJNQW9HQ0NxR1NNNDlCQU1DTUF3eENqQUlCZ05WQkFNTUFXRXdJQmNOTWpZeApNakkxTVRZMU1UTTNXaGdQTWpFeU5qRXlNREV4TmpVeE16ZGFNQXd4Q2pBSUJnTlZCQU1NQVdFd1dUQVRCZ2NxCmhrak9QUUlCQmdncWhrak9QUU1CQndOQ0FBUjZMbEdjU2J2WmtSQ3dsMFpXWFlHSHd6b1QyR2tXWXpHa1IxODAKTjB6Z3ZCeTV2YWZXcEV5T0V3TUJMUk5nMzQrUEV0L0ZwTk1MQVltTWJ0RnFsMjlVb3pJd01EQVBCZ05WSFJNQgpBZjhFQlRBREFRSC9NQjBHQTFVZERnUVdCQlJ6NmhONTA1aGhNTlJtazF0bjd5bHB3d1RZVnpBS0JnZ3Foa2pPClBRUURBZ05JQURCRkFpRUFsZ3RNSStiOFgzTkwzcHRYT3RMOURNQVZ5bTJnQU9DeWJkbkJJZERRUGpvQ0lFdkUKQ1dQVDRWS0ZjbFZhUzJVd0NjbFBsRHFKTWhjU1BReGZwSHVOUnlUbAotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCi0tLS0tQkVHSU4gQ0VSVElGSUNBVEUtLS0tLQpNSUlCT3pDQjRhQURBZ0VDQWdFQk1Bb0dDQ3FHU000OUJBTUNNQXd4Q2pBSUJnTlZCQU1NQVdJd0lCY05Nall4Ck1qSTFNVFkxTVRNM1doZ1BNakV5TmpFeU1ERXhOalV4TXpkYU1Bd3hDakFJQmdOVkJBTU1BV0l3V1RBVEJnY3EKaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DQUFSNkxsR2NTYnZaa1JDd2wwWldYWUdId3pvVDJHa1dZekdrUjE4MApOMHpndkJ5NXZhZldwRXlPRXdNQkxSTmczNCtQRXQvRnBOTUxBWW1NYnRGcWwyOVVvekl3TURBUEJnTlZIUk1CCkFmOEVCVEFEQVFIL01CMEdBMVVkRGdRV0JCUno2aE41MDVoaE1OUm1rMXRuN3lscHd3VFlWekFLQmdncWhrak8KUFFRREFnTkpBREJHQWlFQW1ZNW5oUS9VRUxISEJQOTVZNExWcjBMQ3hUSTA3OEpWdWREbWhCNDhRSVFDSVFENwpod1NLeFlkOXlFaFJNakUzMFVncnMyZStpUCtNclFqS0htTTkvT2tBWWc9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCnRleHQ=}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}], certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJPakNCNGFBREFnRUNBZ0VCTUFvR0NDcUdTTTQ5QkFNQ01Bd3hDakFJQmdOVkJBTU1BV0V3SUJjTk1qWXgKTWpJMU1UWTFNVE0zV2hnUE1qRXlOakV5TURFeE5qVXhNemRhTUF3eENqQUlCZ05WQkFNTUFXRXdXVEFUQmdjcQpoa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVI2TGxHY1NidlprUkN3bDBaV1hZR0h3em9UMkdrV1l6R2tSMTgwCk4wemd2Qnk1dmFmV3BFeU9Fd01CTFJOZzM0K1BFdC9GcE5NTEFZbU1idEZxbDI5VW96SXdNREFQQmdOVkhSTUIKQWY4RUJUQURBUUgvTUIwR0ExVWREZ1FXQkJSejZoTjUwNWhoTU5SbWsxdG43eWxwd3dUWVZ6QUtCZ2dxaGtqTwpQUVFEQWdOSUFEQkZBaUVBbGd0TUkrYjhYM05MM3B0WE90TDlETUFWeW0yZ0FPQ3liZG5CSWREUVBqb0NJRXZFCkNXUFQ0VktGY2xWYVMyVXdDY2xQbERxSk1oY1NQUXhmcEh1TlJ5VGwKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQotLS0tLUJFR0lOIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQpNSUhGTUc0Q0FRQXdEREVLTUFnR0ExVUVBd3dCWVRCWk1CTUdCeXFHU000OUFnRUdDQ3FHU000OUF3RUhBMElBCkJIb3VVWnhKdTltUkVMQ1hSbFpkZ1lmRE9oUFlhUlpqTWFSSFh6UTNUT0M4SExtOXA5YWtUSTRUQXdFdEUyRGYKajQ4UzM4V2swd3NCaVl4dTBXcVhiMVNnQURBS0JnZ3Foa2pPUFFRREFnTkhBREJFQWlCc0pydkhvN0JZQzVTYgpPVVNIVkpZUUQzeWlDMkxsdHhEc3JWcmYybGR0MndJZ1Z2VkliRDU3REdJTGUyNktDZWs2bXNmbVZJRlRPcUhwClBNUzUwek5vVnRVPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}], certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCkE6IGIKCk1JSUJPakNCNGFBREFnRUNBZ0VCTUFvR0NDcUdTTTQ5QkFNQ01Bd3hDakFJQmdOVkJBTU1BV0V3SUJjTk1qWXgKTWpJMU1UWTFNVE0zV2hnUE1qRXlOakV5TURFeE5qVXhNemRhTUF3eENqQUlCZ05WQkFNTUFXRXdXVEFUQmdjcQpoa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVI2TGxHY1NidlprUkN3bDBaV1hZR0h3em9UMkdrV1l6R2tSMTgwCk4wemd2Qnk1dmFmV3BFeU9Fd01CTFJOZzM0K1BFdC9GcE5NTEFZbU1idEZxbDI5VW96SXdNREFQQmdOVkhSTUIKQWY4RUJUQURBUUgvTUIwR0ExVWREZ1FXQkJSejZoTjUwNWhoTU5SbWsxdG43eWxwd3dUWVZ6QUtCZ2dxaGtqTwpQUVFEQWdOSUFEQkZBaUVBbGd0TUkrYjhYM05MM3B0WE90TDlETUFWeW0yZ0FPQ3liZG5CSWREUVBqb0NJRXZFCkNXUFQ0VktGY2xWYVMyVXdDY2xQbERxSk1oY1NQUXhmcEh1TlJ5VGwKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=}
---
# as-is
# send: PUT /apis/certificates.k8s.io/v1/certificatesigningrequests/decided/status
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: decided}
status: {conditions: [{type: Approved, status: "True", reason: R, message: m, lastUpdateTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}], certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCkFBQUEKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: forged}
spec: {signerName: example.com/signer, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQUJIb3VVWnhKdTltUkVMQ1hSbFpkZ1lmRE9oUFlhUlpqTWFSSFh6UTNUT0M4SExtOXA5YWtUSTRUQXdFdEUyRGZqNDhTMzhXazB3c0JpWXh1MFdxWGIxU2dBREFLQmdncWhrak9QUVFEQWdOSEFEQkVBaUJzSnJ2SG83QllDNVNiT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcFBNUzUwek5vVnRRPQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-0}
spec: {signerName: kubernetes.io/legacy-unknown, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-1}
spec: {signerName: kubernetes.io/other, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-2}
spec: {signerName: example/a, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-3}
spec: {signerName: example.com/a/b, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-4}
spec: {signerName: example.com/A, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-5}
spec: {signerName: example.com/a.b-c, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-6}
spec: {signerName: example.com/, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
---
# as-is
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: signer-7}
spec: {signerName: a..com/b, usages: [client auth], request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIRk1HNENBUUF3RERFS01BZ0dBMVVFQXd3QllUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VIQTBJQQpCSG91VVp4SnU5bVJFTENYUmxaZGdZZkRPaFBZYVJaak1hUkhYelEzVE9DOEhMbTlwOWFrVEk0VEF3RXRFMkRmCmo0OFMzOFdrMHdzQmlZeHUwV3FYYjFTZ0FEQUtCZ2dxaGtqT1BRUURBZ05IQURCRUFpQnNKcnZIbzdCWUM1U2IKT1VTSFZKWVFEM3lpQzJMbHR4RHNyVnJmMmxkdDJ3SWdWdlZJYkQ1N0RHSUxlMjZLQ2VrNm1zZm1WSUZUT3FIcApQTVM1MHpOb1Z0VT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==}
