/**
 * A client of the Stockade server. Start with {@link io.github.stockadego.client.Stockade}.
 *
 * <p>A call ends in one of three ways. It returns; it throws {@link io.github.stockadego.client.RefusedException}, which
 * is a definite no; or it gets no answer, and throws {@link io.github.stockadego.client.UnavailableException} or
 * {@link io.github.stockadego.client.OutcomeUnknownException}.
 */
package io.github.stockadego.client;
