// An OpenID Connect provider on loopback, for the tests. Its arguments are the PEM files of a certificate and its key.
//
// Each line of standard input configures it anew, as {"jwks": ..., "accounts": {"name": claims}}, and is answered with
// the issuer's URL. It ends with its input. A login succeeds as the account that login_hint names.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import Provider from 'oidc-provider';

const [cert, key] = process.argv.slice(2).map((path) => readFileSync(path));
const hour = 3600;

function configure(issuer, { jwks, accounts }) {
  const provider = new Provider(issuer, {
    jwks,
    clients: [{ client_id: 'coracle', client_secret: 'secret', redirect_uris: [`${issuer}/done`] }],
    claims: { openid: ['sub', 'email', 'email_verified', 'groups', 'team'] },
    cookies: { keys: ['only for tests'] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => false },
    ttl: { AccessToken: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  const serve = provider.callback();
  return async (request, response) => {
    if (request.url.startsWith('/done')) {
      return response.end();
    }
    if (!request.url.startsWith('/interaction/')) {
      return serve(request, response);
    }
    const { params } = await provider.interactionDetails(request, response);
    const accountId = params.login_hint;
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope('openid');
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  };
}

let handle;
const server = createServer({ cert, key }, (request, response) => handle(request, response));
await once(server.listen(0, '127.0.0.1'), 'listening');
const issuer = `https://127.0.0.1:${server.address().port}`;
for await (const line of createInterface({ input: process.stdin })) {
  handle = configure(issuer, JSON.parse(line));
  console.log(issuer);
}
process.exit();
