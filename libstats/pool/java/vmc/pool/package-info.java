/**
 * Read-only data that the JVMs of one user keep once, in shared memory. Start with {@link
 * vmc.pool.SharedPool}.
 */
package vmc.pool;
