// Starts kinesis-local, which has no option for its address and would listen on every interface.
const { prototype } = require('net').Server, { listen } = prototype;
prototype.listen = function (at, ...rest) {
    const done = rest.filter(argument => typeof argument == 'function');
    return listen.call(this, { port: at.port ?? at, host: '127.0.0.1' }, ...done);
};
require('./main.js');
